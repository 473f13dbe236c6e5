"""What the name of an MR series or file says."""

import re

_STRESSORS = "stress|dobu[a-z]*|adeno[a-z]*|regadenoson|exercise"
_STRESS_WORDS = re.compile(rf"\b({_STRESSORS}|dsmr|peak|mcg|[uµ]g)\b")
_REST_WORDS = re.compile(rf"\b(rest|resting|baseline|(pre|before) ({_STRESSORS}))\b")
_DOSE = re.compile(r"\b(\d+) (mcg|[uµ]g|w|watts?)\b|\bdobu[a-z]* (\d+)\b")


def words_of(text: str) -> str:
    """`sBTFE_Stress20mcg` gives `s btfe stress 20 mcg`."""
    return " ".join(re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-zµ]+|[A-Z]|\d+", text)).lower()


def stage_in(name: str) -> str:
    """The stage of a stress test; empty at rest."""
    words = words_of(name)
    if re.search(r"\brecovery\b", words):
        return "recovery"
    if _REST_WORDS.search(words) or not _STRESS_WORDS.search(words):
        return ""
    dose = _DOSE.search(words)
    return " ".join(["stress", *filter(None, dose.groups() if dose else ())])
