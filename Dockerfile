# A release publishes this image. A job that uses any other commit builds it, so the steps are chosen for build time.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# Not under /github, which the runner mounts over.
COPY requirements/installer.txt requirements/action.txt /opt/action/requirements/
RUN python3 -m venv --without-pip /opt/venv \
 && python3 -m pip install --quiet --no-cache-dir --disable-pip-version-check --root-user-action ignore \
      --require-hashes --only-binary :all: --target /tmp/uv --requirement /opt/action/requirements/installer.txt \
 && /tmp/uv/bin/uv pip install --quiet --no-cache --system-certs --python /opt/venv/bin/python \
      --require-hashes --only-binary :all: --no-deps --requirement /opt/action/requirements/action.txt \
 && rm -r /tmp/uv

COPY entrypoint.py /opt/action/
COPY templates /opt/action/templates
COPY gate /opt/action/gate
# Importing compiles just what a run uses. That includes the standard library, whose bytecode the base leaves out.
RUN cd /opt/action \
 && /opt/venv/bin/python -m compileall -q gate \
 && /opt/venv/bin/python -m gate.report.precompile \
 && /opt/venv/bin/python -c "import entrypoint, gate.github.comment, gate.engine.live, boto3, ijson, regex"

# No shell, which would drop INPUT_ names that hold a hyphen. No USER, which could not write to the workspace.
# -E, -s and the absolute paths keep the caller's PATH, PYTHONPATH and checkout from choosing the code that runs.
ENTRYPOINT ["/opt/venv/bin/python", "-E", "-s", "-u", "/opt/action/entrypoint.py"]
