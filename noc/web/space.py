"""A Hugging Face Space describes itself in variables of its own. This turns them into those that the server reads."""

import os

PRIVATE_NETWORKS = "127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,::1,fc00::/7"
"""Only the service's proxies can reach a Space. With `*`, Uvicorn would believe an address that the visitor wrote."""


def adopt_space_settings() -> None:
    """Call it before a child process or a numerical library starts. What the operator has set stays."""
    if not os.environ.get("SPACE_ID"):
        return
    os.environ.pop("SYSTEM", None)  # Or Gradio adds the service's badge to the page, with fonts from Google.
    host = os.environ.get("SPACE_HOST", "").partition(",")[0]  # Any custom domain comes after it.
    settings = {
        "GRADIO_SERVER_NAME": "0.0.0.0",
        "FORWARDED_ALLOW_IPS": PRIVATE_NETWORKS,
        "NOC_PUBLIC_URL": host and f"https://{host}",
        "OMP_NUM_THREADS": os.environ.get("CPU_CORES"),  # The Space's share of the cores that a process sees.
    }
    os.environ.update({name: value for name, value in settings.items() if value and not os.environ.get(name)})
