# The server with its models, for Docker and for a Hugging Face Space. See docs/hosting.md.
FROM python:3.11-slim-trixie

# A database on PostgreSQL is copied with pg_dump before a migration. A Space runs as user 1000.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 noc \
    && install --directory --owner noc --group noc /app /var/lib/noc
USER 1000
WORKDIR /app
ENV HOME=/home/noc \
    PATH=/app/.venv/bin:$PATH \
    PIP_NO_CACHE_DIR=1

# No GPU is visible to a build, so PyTorch is the CPU build. TORCH_INDEX=pypi takes the one with CUDA.
ARG TORCH_INDEX
COPY --chown=noc install.py requirements.txt requirements-dev.txt ./
RUN python install.py --dependencies-only \
    && pip install --constraint requirements-dev.txt "psycopg[binary]"

COPY --chown=noc . .
RUN python install.py

# Download and convert every model that the demo uses, so that a start is quick and needs no network.
RUN export NOC_HOME=/tmp/scratch photo=noc/web/demo/example_photos/komodo-dragon.jpg \
    && noc objects add lizard "$photo" \
    && noc caption "$photo" --system noc --system fang \
    && rm -r /tmp/scratch

# Not /data, where a Space usually mounts a bucket, on which SQLite is unsafe.
ENV NOC_HOME=/var/lib/noc \
    GRADIO_SERVER_NAME=0.0.0.0
EXPOSE 7860
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:7860/healthz')"]
CMD ["noc-app"]
