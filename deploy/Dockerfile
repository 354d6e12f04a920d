# From the repository's root:
#   docker build -f deploy/Dockerfile -t riskwarden:0.2.0 .
#   docker build -f deploy/Dockerfile --target trainer -t riskwarden-trainer:0.2.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS agent-packages
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY agent agent
COPY trainers trainers
RUN python -m venv --without-pip /opt/riskwarden \
 && python -m pip --python /opt/riskwarden install --no-cache-dir --constraint constraints.txt .

FROM agent-packages AS trainer-packages
RUN python -m pip --python /opt/riskwarden install --no-cache-dir --constraint constraints.txt ".[train]"

FROM ${BASE} AS runtime
RUN install --directory --owner 10001 --group 10001 /data
# Only /data and /tmp need to be writable.
ENV PATH=/opt/riskwarden/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data

FROM runtime AS trainer
COPY --from=trainer-packages /opt/riskwarden /opt/riskwarden
ENTRYPOINT ["riskwarden-train"]

FROM runtime AS agent
COPY --from=agent-packages /opt/riskwarden /opt/riskwarden
EXPOSE 9464
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/-/healthy', timeout=10)"]
ENTRYPOINT ["riskwarden"]
CMD ["run", "--data=/data", "--listen=0.0.0.0:9464"]
