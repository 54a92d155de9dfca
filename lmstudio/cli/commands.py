"""The commands. Each reads its options, calls the Python API and prints what comes back."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import typer

import lmstudio
from lmstudio.api.outputs import OutputKind, check_output
from lmstudio.api.questions import notes_on_texts
from lmstudio.cli import output
from lmstudio.cli.meter import Meter
from lmstudio.cli.options import Choice, Data, Device, Specs, option, with_groups
from lmstudio.cli.streams import standard_input, tell
from lmstudio.errors import InputError
from lmstudio.text.reading import each_line, read_to_score

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, option("--json", None, "Print one JSON object.")]
Label = Annotated[str | None, option("--label", "LABEL", "For a model that conditions on one.")]
Context = Annotated[str, option("--context", "TEXT", "The beginning of a sentence.")]


def run_command(arguments: Sequence[str]) -> int:
    # typer names only this one of its usage errors, and they all share its base.
    usage_error: type[Exception] = typer.BadParameter.__mro__[1]
    try:
        return (
            _app_for(arguments)(list(arguments), prog_name="lmstudio", standalone_mode=False) or 0
        )
    except usage_error as error:
        raise InputError(error.format_message()) from None  # type: ignore[attr-defined]


def _app_for(arguments: Sequence[str]) -> typer.Typer:
    """The app with only the command that is named, because typer builds every option of each."""
    alone = copy.copy(app)
    alone.registered_commands = [
        command
        for command in app.registered_commands
        if command.callback and (command.name or command.callback.__name__) in arguments[:1]
    ]
    return alone if alone.registered_commands else app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import PackageNotFoundError, version

        try:
            print(f"Language Model Studio {version('lmstudio-lab')}")
        except PackageNotFoundError:
            print("Language Model Studio, run from its source")
        raise typer.Exit


@app.callback()
def studio(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train n-gram and neural language models, and see how they work.

    With no command, lmstudio opens the window; lmstudio FILE opens a workspace, a text or an ARPA
    model in it.
    """


def _check_output(path: Path | None, kind: OutputKind, data: Data) -> None:
    """Refuse a place that cannot be written before training, not after it."""
    if path is None:
        return
    texts = map(Path, filter(None, [*(data.corpus or ()), data.train, data.valid, data.test]))
    if path.exists() and any(text.exists() and path.samefile(text) for text in texts):
        raise InputError(f"Cannot write {path}: it is a text that this command reads.")
    check_output(path, kind)


@app.command()
@with_groups
def compare(
    choice: Choice,
    data: Data,
    save: Annotated[
        Path | None, option("--save", "OUT.lmstudio", "Save the text and the models.")
    ] = None,
    pack_weights: Annotated[
        bool, option("--pack-weights", None, "With --save: put pretrained weights in the file.")
    ] = False,
    intervals: Annotated[
        bool, option("--intervals", None, "Add 95% intervals, and test the gap of the best two.")
    ] = False,
    exact: Annotated[
        bool, option("--exact", None, "Score all of a huge text, where networks would estimate.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Train models, and print their perplexities."""
    _check_output(save, "workspace", data)
    notes: list[str] = []
    with Meter() as meter:
        models = choice.models(data if data.has_text else replace(data, test=None), meter)
        # An opened model has a test text of its own, or none.
        test = data.test_sentences(models, notes) if choice.files or not data.has_text else None
        if save:
            lmstudio.save(models, save, progress=meter.about(""))
        result = lmstudio.compare(
            models, test, intervals=intervals, exact=exact, progress=meter.about("")
        )
        if save and any(model._request.is_costly for model in models):
            # Their figures are slow to measure, so the file keeps those too.
            lmstudio.save(models, save, pack_weights=pack_weights, progress=meter.about(""))
    result["notes"] = list(dict.fromkeys([*notes, *result["notes"]]))
    output.show(result, output.comparison, as_json)


@app.command()
@with_groups
def score(
    choice: Choice,
    data: Data,
    file: Annotated[
        str, typer.Argument(metavar="TEXTFILE", help="A sentence per line; - is standard input.")
    ],
    item_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column of TEXTFILE, if not --text-column."),
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print the probability of each token of a text."""
    source = standard_input() if file == "-" else Path(file)
    if file == "-" and data.corpus == ["-"]:
        raise InputError("Standard input can be the corpus or the text to score, but not both.")
    notes: list[str] = []
    sentences = read_to_score(source, data.reading().for_items(item_column), notes)
    with Meter() as meter:
        models = choice.models(data, meter)
        if not all(model._model.tokenizer.running for model in models):
            sentences = each_line(sentences)
        result = lmstudio.score(models, sentences, label=label, progress=meter.about(""))
    result["notes"] += notes
    output.show(result, output.scores, as_json)


@app.command("next")
@with_groups
def next_words(
    choice: Choice,
    data: Data,
    context: Context = "",
    top: Annotated[int, typer.Option(min=0, help="How many; 0 for the whole vocabulary.")] = 10,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print the likeliest next words."""
    with Meter() as meter:
        result = lmstudio.next_words(choice.models(data, meter), context, top, label=label)
    output.show(result, output.next_words, as_json)


@app.command()
@with_groups
def explain(
    choice: Choice,
    data: Data,
    word: Annotated[str, option("--word", "TOKEN", "The word; </s> is the end.")],
    context: Context = "",
    latex: Annotated[bool, option("--latex", None, "Print the working as LaTeX.")] = False,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Work out one probability, from the formula and the counts."""
    with Meter() as meter:
        result = lmstudio.explain(choice.models(data, meter), context, word, label=label)
    output.show(result, output.latex if latex else output.explanations, as_json)


@app.command()
@with_groups
def generate(
    choice: Choice,
    data: Data,
    prompt: Annotated[str, option("--prompt", "TEXT", "What each sample begins with.")] = "",
    count: Annotated[int, typer.Option(min=1, help="How many samples for each model.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same text.")] = 0,
    max_tokens: Annotated[int, typer.Option(min=1, help="Stop after this many tokens.")] = 40,
    temperature: Annotated[
        float, typer.Option(help="Below 1 favours likely words; 0 is greedy.")
    ] = 1.0,
    top_k: Annotated[int, typer.Option(help="Draw among this many words; 0 for all.")] = 0,
    top_p: Annotated[float, typer.Option(help="Draw among words that hold this share.")] = 1.0,
    greedy: Annotated[bool, option("--greedy", None, "Always take the likeliest word.")] = False,
    skip_unknown: Annotated[bool, option("--skip-unknown", None, "Never draw <unk>.")] = False,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Draw text from models."""
    from lmstudio.analysis.decoding.generate import Sampling

    sampling = Sampling(temperature, top_k, top_p, greedy, max_tokens, skip_unknown, seed)
    sampling.check_count(count)
    with Meter() as meter:
        models, report = choice.models(data, meter), meter.about("")
        result = lmstudio.generate(
            models, prompt, count, label=label, progress=report, **sampling.values()
        )
    output.show(result, output.samples, as_json)


@app.command()
@with_groups
def export(
    choice: Choice,
    data: Data,
    arpa: Annotated[Path | None, option("--arpa", "OUT", "Write one model as ARPA.")] = None,
    html: Annotated[Path | None, option("--html", "OUT", "Write a report on all of them.")] = None,
    split_files: Annotated[
        Path | None,
        option("--split-files", "FOLDER", "Write the training, validation and test text."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a model as an ARPA file, a report as HTML, or a text's split as files."""
    from lmstudio.models.arpa import on_exporting

    if split_files and (arpa or html):
        raise InputError("--split-files writes a text, not models. Give it a command of its own.")
    if split_files:
        output.show(_export_split(choice, data, split_files), output.written, as_json)
        return
    if not arpa and not html:
        raise InputError("Say what to write: --arpa OUT, --html OUT or --split-files FOLDER.")
    if arpa and html and arpa.resolve() == html.resolve():
        raise InputError("--arpa and --html name the same file.")
    _check_output(arpa, "arpa", data)
    _check_output(html, "html", data)
    with Meter() as meter:
        models = choice.models(data, meter)
        if arpa and len(models) != 1:
            raise InputError(
                f"An ARPA file holds one model, and here are {len(models)}. Choose one with --only."
            )
        if arpa:
            lmstudio.export_arpa(models[0], arpa, progress=meter.about(""))
        if html:
            lmstudio.export_html(models, html, progress=meter.about(""))
    rows = [{"name": m.name, "spec": m.spec, "notes": list(m.notes)} for m in models]
    notes = notes_on_texts(models)
    if arpa:
        notes += on_exporting(models[0]._model.tokenizer)
    files = [str(path) for path in (arpa, html) if path]
    output.show({"models": rows, "files": files, "notes": notes}, output.written, as_json)


def _export_split(choice: Choice, data: Data, folder: Path) -> dict[str, Any]:
    with Meter() as meter:
        if data.has_text or not choice.files:
            texts = {data.dataset(meter)}
        else:
            texts = {model.dataset for model in replace(choice, specs=None).models(data, meter)}
        if len(texts) > 1:
            raise InputError("These models have different texts. Choose one with --only.")
        (dataset,) = texts
        result = lmstudio.export_split(dataset, folder, progress=meter.about(""))
    return {"models": [], **result, "notes": list(dataset.corpus.notes)}


@app.command()
@with_groups
def check(
    data: Data,
    plugin: Annotated[Path, option("--plugin", "FILE.py", "The file of your own model.")],
    against: Annotated[
        str | None, option("--against", "SPEC", "A model that it should equal, such as wb.")
    ] = None,
    spec: Annotated[
        str | None, option("--model", "SPEC", "Your model with other settings than its defaults.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check your own model, on a small practice text unless you give one. It exits 1 on a fault."""
    from lmstudio.cli import plugins

    with plugins.loaded(()), Meter() as meter:
        dataset = data.dataset(meter) if data.given() else None
        result = lmstudio.check(
            plugin, against, spec=spec, dataset=dataset, progress=meter.about("")
        )
    output.show(result, plugins.findings, as_json)
    if not result["passed"]:
        raise typer.Exit(1)


@app.command()
@with_groups
def classify(
    data: Data,
    specs: Specs = None,
    documents: Annotated[
        bool, option("--documents", None, "Label whole documents, and not each sentence.")
    ] = False,
    prior: Annotated[
        str, option("--prior", "PRIOR", "training (the default), equal, or such as spam=1,ham=4.")
    ] = "training",
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Train a model for each label, and label the held-out sentences or documents."""
    if not specs:
        raise InputError("Name a model, such as --model wb:order=2.")
    with Meter() as meter:
        dataset, report = data.dataset(meter), meter.about("")
        result = lmstudio.classify(
            dataset, specs, documents=documents, prior=prior, device=device, progress=report
        )
    output.show(result, output.confusions, as_json)


def _table_source(file: str, data: Data) -> Path | BinaryIO:
    if file == "-" and data.corpus == ["-"]:
        raise InputError("Standard input can be the corpus or the table, but not both.")
    return standard_input() if file == "-" else Path(file)


@app.command()
@with_groups
def surprisal(
    choice: Choice,
    data: Data,
    file: Annotated[
        str, typer.Argument(metavar="TABLE", help="A table of items; - is standard input.")
    ],
    item_column: Annotated[
        str | None, option("--item-column", "COL", "The heading or number of the column to score.")
    ] = None,
    group_column: Annotated[
        str | None,
        option("--group-column", "COL", "Rows with one value here are read as one passage."),
    ] = None,
    csv: Annotated[Path | None, option("--csv", "OUT", "Write the rows to this file.")] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print each word's surprisal, beside a table's own columns."""
    from lmstudio.analysis.tasks.surprisal import items_of
    from lmstudio.api.items import check_csv
    from lmstudio.text.item_reading import read_item_table

    check_csv(csv, "surprisal", [file])
    table = read_item_table(_table_source(file, data), (item_column, group_column), data.encoding)
    if not item_column and data.text_column in table.headings:
        item_column = data.text_column
    # A wrong column is refused before any training.
    items_of(table, item_column, group_column)
    with Meter() as meter:
        result = lmstudio.surprisal(
            choice.models(data, meter),
            table,
            item_column=item_column,
            group_column=group_column,
            label=label,
            csv=csv,
            progress=meter.about(""),
        )
    output.show(result, output.total_surprisals if csv else output.surprisals, as_json)


@app.command()
@with_groups
def pairs(
    choice: Choice,
    data: Data,
    table_files: Annotated[
        list[str], typer.Argument(metavar="TABLE...", help="Tables of pairs, or a folder of them.")
    ],
    good: Annotated[str | None, option("--good", "COL", "The sentences that should win.")] = None,
    bad: Annotated[str | None, option("--bad", "COL", "Those that should lose.")] = None,
    by: Annotated[str | None, option("--by", "COL", "Give the accuracy of each group.")] = None,
    csv: Annotated[
        Path | None, option("--csv", "OUT", "Write a row for each pair and model.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print how often models prefer the good sentence of a minimal pair."""
    from lmstudio.analysis.tasks.pairs import pairs_of
    from lmstudio.api.items import check_csv
    from lmstudio.text.item_reading import read_item_tables

    check_csv(csv, "pairs", table_files)
    tables = [
        table
        for file in table_files
        for table in read_item_tables(_table_source(file, data), (good, bad, by), data.encoding)
    ]
    # A wrong column is refused before any training.
    pairs_of(tables, good, bad).groups(by)
    with Meter() as meter:
        models, report = choice.models(data, meter), meter.about("")
        result = lmstudio.pairs(
            models, tables, good=good, bad=bad, by=by, label=label, csv=csv, progress=report
        )
    output.show(result, output.pair_accuracies, as_json)


@app.command()
@with_groups
def experiment(
    data: Data,
    specs: Specs = None,
    vary: Annotated[
        list[str] | None,
        option("--vary", "KEY=A,B,C", "A setting of a model or of the text. Repeat it for more."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Train each network with this many seeds.")] = 1,
    test_best: Annotated[
        bool, option("--test-best", None, "Add test figures for the settings that are chosen.")
    ] = False,
    csv: Annotated[Path | None, option("--csv", "OUT", "Write a row for each run.")] = None,
    save: Annotated[
        Path | None,
        option("--save", "OUT.lmstudio", "Keep the runs. Those that it holds are not repeated."),
    ] = None,
    cluster: Annotated[
        str | None, option("--cluster", "ADDRESS", "Send the runs to this dask scheduler.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Run a grid of models, settings and seeds."""
    if not specs:
        raise InputError("Name a model, such as --model kn --vary order=2,3,4.")
    varied: dict[str, str] = {}
    for typed in vary or ():
        key, equals, values = typed.partition("=")
        if not equals or key in varied:
            raise InputError(f"Write --vary {key}=A,B,C, once for each setting.")
        varied[key] = values
    _check_output(csv, "runs", data)
    _check_output(save, "workspace", data)
    with Meter() as meter:
        result = lmstudio.experiment(
            data.dataset(meter),
            specs,
            varied,
            seeds,
            test=test_best,
            csv=csv,
            save=save,
            cluster=cluster,
            device=device,
            announce=tell,
            progress=meter.about(""),
        )
    output.show(result, output.experiment, as_json)


@app.command()
def doctor(
    remove: Annotated[
        list[str] | None, option("--remove", "NAME", "First delete this download. Repeats.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check this computer, say how to mend each problem, and list the downloads."""
    from lmstudio.health.checkup import as_text

    with Meter() as meter:
        result = lmstudio.doctor(remove=remove or (), progress=meter.about(""))
    output.show(result, as_text, as_json)
    if not result["passed"]:
        raise typer.Exit(1)
