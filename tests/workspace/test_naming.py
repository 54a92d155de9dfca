import pytest

from lmstudio.models.registry import Spec
from lmstudio.workspace.plan import ModelPlan, Plan


def plan_of(*specs):
    return Plan((), tuple(ModelPlan(n, Spec.parse(spec), None, n) for n, spec in enumerate(specs)))


@pytest.mark.parametrize(
    "names",
    [
        {"ffnn:hidden=256": "Feedforward, hidden 256", "lstm": "LSTM", "ffnn": "Feedforward"},
        {"addk:k=1": "Add-k trigram, k 1", "addk:k=0.5": "Add-k trigram, k 0.5"},
        {"addk:k=2": "Add-k trigram", "addk:order=2": "Add-k bigram"},
        {"gru:epochs=8,seed=1": "GRU, epochs 8", "gru:epochs=16,seed=1": "GRU, epochs 16"},
        {"gru:preset=best": "GRU, preset best", "gru:tied=no": "GRU, no tied embeddings"},
        {
            "gru": "GRU, seed 0",
            "gru:hidden=4,dropout=0,epochs=1,seed=1": "GRU, hidden 4, dropout 0",
        },
    ],
)
def test_models_are_named_by_how_they_differ(names):
    assert list(plan_of(*names).model_names().values()) == list(names.values())


def test_a_name_grows_until_it_is_distinct_and_commands_only_number():
    plan = plan_of("gru", "gru:hidden=4,dropout=0,epochs=1", "gru:hidden=4,dropout=0,epochs=2")
    assert plan.model_names()[2] == "GRU, hidden 4, dropout 0, epochs 2"
    assert list(plan.loaded_names().values()) == ["GRU", "GRU (2)", "GRU (3)"]
