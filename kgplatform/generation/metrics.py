"""BLEU from sacrebleu and ROUGE-L from rouge-score, both out of 100 and blind to case."""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import zip_longest
from statistics import fmean

from kgplatform.errors import KGPlatformError

References = Sequence[Sequence[str]]


def require() -> None:
    """Call it before the work whose result is to be scored."""
    if not (find_spec("sacrebleu") and find_spec("rouge_score")):
        raise KGPlatformError(
            "Scoring text needs sacrebleu and rouge-score. Install kgplatform's `generation` extra."
        )


def bleu(texts: Sequence[str], references: References, order: int = 4) -> float:
    """Of the corpus. Each text may have its own number of references."""
    from sacrebleu.metrics.bleu import BLEU

    metric = BLEU(lowercase=True, force=True, max_ngram_order=order)
    return float(metric.corpus_score(texts, list(zip_longest(*references))).score)


def rouge_l(texts: Sequence[str], references: References) -> float:
    """The mean F-measure of each text against its nearest reference."""
    from rouge_score.rouge_scorer import RougeScorer
    from rouge_score.tokenizers import DefaultTokenizer

    # Left to pick this tokeniser itself, it would set up logging for the whole process.
    scorer = RougeScorer(["rougeL"], tokenizer=DefaultTokenizer())
    scores = map(scorer.score_multi, references, texts)
    return 100 * fmean(score["rougeL"].fmeasure for score in scores)
