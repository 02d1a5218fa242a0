# Build from the repository's root: docker build -f deploy/Dockerfile -t antrail .
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/antrail && /opt/antrail/bin/pip install --no-cache-dir /source

FROM python:3.14-slim
RUN useradd --create-home --uid 10001 antrail && install -d -o antrail -g antrail /data
COPY --from=build --chown=antrail:antrail /opt/antrail /opt/antrail
ENV PATH=/opt/antrail/bin:$PATH
USER 10001
WORKDIR /data
# Compile the kernels now, so that a container starts quickly.
RUN antrail demo > /dev/null
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=2m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["antrail"]
CMD ["serve", "--state", "/data/state", "--host", "0.0.0.0"]
