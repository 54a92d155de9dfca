"""One sentence for each term of the field, for tooltips."""

PERPLEXITY = (
    "Perplexity: how many equally likely words the model is, in effect, choosing among. "
    "Lower is better."
)
SURPRISE = "Surprise: minus the logarithm of a probability. Each bit more is half as likely."
VALIDATION = "Validation text is held out from training, to choose settings on."
TEST = "Test text is for one last measurement. Choosing settings by it makes the result too good."
TRAINING_PERPLEXITY = (
    "There is no validation text, so this is measured on the training text, which flatters a model."
)
