"""How large a study must be to tell two systems apart."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import scipy

from human_eval.analysis.uncertainty import LEVEL, MIN_CLUSTERS
from human_eval.errors import HumanEvalError
from human_eval.questions.base import ItemKind, Question
from human_eval.questions.preference import IMAGE_DESCRIPTION
from human_eval.questions.registry import PRESETS

MAX_IMAGES = 10_000_000


@dataclass(frozen=True)
class Assumptions:
    """The inputs of a power analysis. The correlations are between two judgements that share an item or a rater."""

    task: str = IMAGE_DESCRIPTION.name
    systems: int = 2
    power: float = 0.8
    raters_per_item: int = 3
    items_per_rater: int = 50
    image_correlation: float = 0.3
    rater_correlation: float = 0.05
    seconds_per_item: float = 12.0
    briefing_minutes: float = 2.0
    hourly_pay: float = 12.0
    fee: float = 33.3

    def __post_init__(self) -> None:
        limits = {
            "systems": (2, 50),
            "power": (0.5, 0.999),
            "raters_per_item": (1, 1000),
            "items_per_rater": (1, 100_000),
            "image_correlation": (0, 1),
            "rater_correlation": (0, 1),
        }
        for name in ("seconds_per_item", "briefing_minutes", "hourly_pay", "fee"):
            limits[name] = (0, 100_000)
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise HumanEvalError(f"{name.replace('_', ' ')} must be from {low} to {high:,}")


@dataclass(frozen=True)
class Plan:
    """The size and cost of a study that has the power asked for."""

    images: int
    items: int
    judgements: int
    raters: int
    minutes_per_rater: float
    minutes: float
    cost: float


def plan_study(one: float, other: float, assumptions: Assumptions) -> Plan:
    """The smallest study that detects the gap between two systems' shares, given in per cent.

    For a pairwise task these are the shares of judgements that each system wins, and the rest are ties. For a task
    about one caption they are a share of each system's judgements, such as its Satisfaction; no credit is taken for
    pairing, so the plan errs on the safe side.

    The variance of independent judgements is multiplied by 1 + (m - 1) * image correlation + (k - 1) * rater
    correlation, for m judgements an item and k a rater. With more than two systems, the test is held to the strictest
    step of Holm's correction.
    """
    a, question = assumptions, PRESETS.choose([assumptions.task])[assumptions.task]
    _check(one, other, question)
    p, q, pairs = one / 100, other / 100, math.comb(a.systems, 2)
    variance = p + q if question.item_kind is ItemKind.PAIR else p * (1 - p) + q * (1 - q)
    per_image = math.comb(a.systems, question.item_kind.captions)

    def raters(images: int) -> int:
        return max(a.raters_per_item, math.ceil(images * per_image * a.raters_per_item / a.items_per_rater))

    def enough(images: int) -> bool:
        judgements = images * a.raters_per_item
        of_images = 1 + (a.raters_per_item - 1) * a.image_correlation
        of_raters = max(0.0, judgements / raters(images) - 1) * a.rater_correlation
        parts = of_images**2 / (images - 1)
        if of_raters:
            parts += (1 + of_raters) ** 2 / max(1, raters(images) - 1)
        freedom = max(1.0, (of_images + of_raters) ** 2 / parts)
        needed = scipy.special.stdtrit(freedom, 1 - (1 - LEVEL) / 2 / pairs) + scipy.special.stdtrit(freedom, a.power)
        return bool(abs(p - q) >= needed * math.sqrt(variance * (of_images + of_raters) / judgements))

    images = bisect_left(range(MAX_IMAGES + 1), True, MIN_CLUSTERS, key=enough)
    if images > MAX_IMAGES:
        raise HumanEvalError(f"so small a difference takes more than {MAX_IMAGES:,} images")
    judgements = images * per_image * a.raters_per_item
    minutes = judgements * a.seconds_per_item / 60 + raters(images) * a.briefing_minutes
    cost = minutes / 60 * a.hourly_pay * (1 + a.fee / 100)
    return Plan(images, images * per_image, judgements, raters(images), minutes / raters(images), minutes, cost)


def _check(one: float, other: float, question: Question) -> None:
    if not (0 <= one <= 100 and 0 <= other <= 100) or one == other:
        raise HumanEvalError("give two different shares from 0 to 100, such as 60 40")
    if max(one, other) < 1:
        raise HumanEvalError("shares are in per cent: write 60 40, not 0.6 0.4")
    if question.item_kind is not ItemKind.PAIR:
        return
    if not question.tie_answers and not math.isclose(one + other, 100):
        raise HumanEvalError(f"{question.name} has no ties, so the shares must add up to 100; or choose another task")
    if question.tie_answers and one + other > 100:
        raise HumanEvalError("two systems cannot win more than 100% of the judgements between them")
