from lmstudio.text.corpus import PARTS


def contents(dataset):
    """Equal for datasets with the same symbols, and the same ids and documents in each part."""
    parts = [dataset.part(part).stretches for part in PARTS]
    arrays = [(part.ids.tolist(), part.offsets.tolist(), part.documents.tolist()) for part in parts]
    return dataset.vocabulary.symbols, arrays
