"""Digests of the settings that affect records but are not named in them. A run resumes only if they are the same."""

from noc.backbones.digests import file_digest
from noc.captioner import Captioner
from noc.decoding.options import DecodingOptions
from noc.files.fingerprint import digest_of
from noc.perception.entities.faces import FACE_DETECTION
from noc.perception.entities.people import FACE_MATCHING
from noc.perception.gallery.recognise import GALLERY_MATCHING
from noc.perception.image_types import PIXELS
from noc.perception.recognition import RECOGNITION
from noc.perception.tags import TAGS
from noc.perception.zero_shot import ZERO_SHOT
from noc.systems.compositional.melm import WORD_DETECTION
from noc.systems.compositional.system import PIPELINE_UTILITY
from noc.systems.confidence.paper_features import CONFIDENCE
from noc.systems.novel.system import NOC_UTILITY
from noc.systems.verified.candidates import PROPOSAL


def model_settings(captioner: Captioner) -> dict[str, str]:
    """A digest of each, under the name by which the user is told of a change."""
    weights = captioner.weights
    words = sorted([*weights.path.rglob("vocabulary.json"), *weights.path.glob("objects.csv")])
    settings = (
        DecodingOptions().or_saved_in(weights.path),
        weights.backbone.thresholds,
        ZERO_SHOT,
        RECOGNITION,
        PIXELS,
        TAGS,
        FACE_DETECTION,
        FACE_MATCHING,
        GALLERY_MATCHING,
        WORD_DETECTION,
        CONFIDENCE,
        PROPOSAL,
        NOC_UTILITY,
        PIPELINE_UTILITY,
    )
    of_baselines = sorted(weights.path.glob("*/decoding.json"))
    return {
        "vocabulary": digest_of(*map(file_digest, words)),
        "decoding settings": digest_of(repr(settings), *map(file_digest, of_baselines)),
    }
