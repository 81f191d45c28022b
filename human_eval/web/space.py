"""What a Hugging Face Space lacks for studies: a disk that lasts, and a shell in which to ask for the admin token."""

import logging
import os

from human_eval.config import StudyEnvironment
from human_eval.storage import home_folder

logger = logging.getLogger(__name__)


def is_ephemeral() -> bool:
    """Whether a restart loses studies. To last they need both PostgreSQL and a volume for their images."""
    settings = StudyEnvironment()
    lasts = settings.database_url.startswith("postgres") and os.path.ismount(home_folder() / "studies")
    return bool(settings.space) and not lasts


def warn_operator() -> None:
    settings = StudyEnvironment()
    if is_ephemeral():
        logger.warning("This Space loses its studies and votes whenever it restarts or sleeps. See docs/hosting.md.")
    if settings.space and not settings.admin_token.strip():
        logger.warning("Nobody can open /admin until this Space has the secret NOC_ADMIN_TOKEN.")
