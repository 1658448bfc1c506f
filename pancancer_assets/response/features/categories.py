"""The paper's four broad groups of pathways, told apart by the words in a name."""

import re

OTHER = "metabolic and other"

# The first match wins, so that "TNF signaling" is immune and "insulin signaling" is not a cancer pathway.
_PATTERNS = {
    "immune": (
        r"immun|inflamm|cytokine|chemokine|interferon|interleukin|antigen|complement|allograft|graft|"
        r"leukocyte|lymph|macrophage|neutrophil|natural killer|phagocyt|infection|virus|viral|checkpoint|"
        r"hematopoietic|dna sensing|like receptor|lectin receptor|jak stat|nf kappa|"
        r"\b(t|b|nk|th\d+|il ?\d*|tnfa?|ifn\w*|isg|apm|icb|mdsc|tam|caf|fc|cd\d+|tls|pd l?1)\b"
    ),
    "neuronal": (
        r"neur(?!ino)|synap|axon|cannabinoid|adrenergic|addiction|long term|circadian|calcium signal|"
        r"phospholipase d|alzheimer|parkinson|huntington|olfactory|\b(camp|gnrh|gaba\w*)\b"
    ),
    "cancer signalling": (
        r"cancer|carcino|melanoma|glioma|leukemia|tumou?r|oncogen|apoptosis|senescence|cell cycle|mitotic|"
        r"repair|replication|angiogenesis|mesenchymal|pluripotency|hypoxia|hedgehog|relaxin|apelin|"
        r"\b(k?ras|rap1|wnt|hippo|foxo|mapk|p53|pi3k|mtor\w*|myc|notch|erbb|vegf|tgf|hif|e2f|g2m)\b"
    ),
}


def category_of(name: str) -> str:
    words = re.sub(r"[\W_]+", " ", name.lower())
    return next((category for category, pattern in _PATTERNS.items() if re.search(pattern, words)), OTHER)
