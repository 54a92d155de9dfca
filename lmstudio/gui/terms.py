"""One sentence for each term of the field, for tooltips.

Help's glossary lists each one that is written as "Term: meaning".
"""

PERPLEXITY = (
    "Perplexity: how many equally likely words the model is, in effect, choosing among. "
    "Lower is better."
)
SURPRISE = "Surprise: minus the logarithm of a probability. Each bit more is half as likely."
VALIDATION = "Validation text: text that is held out from training, to choose settings on."
TEST = (
    "Test text: text that is held out for one last measurement. "
    "Choosing settings by it makes the result too good."
)
TRAINING = "Training text: the part of the text that the models learn from."
TOKEN = (
    "Token: one unit that a model predicts. Depending on the tokenizer, it is a word or a "
    "punctuation mark, a piece of a word, or a character."
)
VOCABULARY = "Vocabulary: the V different tokens that a model can predict."
UNKNOWN_WORD = (
    "Unknown word: <unk>, the one token that stands for all those outside the vocabulary."
)
NGRAM = (
    "N-gram: n tokens in a row. A model of order n predicts the last of them from the others, "
    "its context."
)
SMOOTHING = (
    "Smoothing: taking some probability from what was seen in training, and giving it to what "
    "was not."
)
TRAINING_PERPLEXITY = (
    "There is no validation text, so this is measured on the training text, which flatters a model."
)
GRADIENT = (
    "Gradient: how fast the loss rises with a number. Learning moves each weight against its own."
)
BACKPROPAGATION = (
    "Backpropagation: finding every gradient by the chain rule, from the loss back to the input."
)
SATURATION = (
    "Saturation: a unit's output lies on a flat end of tanh or the sigmoid, or a relu or gelu unit "
    "never fires, so that almost no gradient passes back through it."
)
