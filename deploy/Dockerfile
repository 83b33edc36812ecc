# docker build -f deploy/Dockerfile -t lookfirst .
FROM python:3.13-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
COPY . /source
RUN python -m venv /opt/lookfirst \
    && LOOKFIRST_COMPILE=1 /opt/lookfirst/bin/pip install --no-cache-dir '/source[postgres,mysql]'

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home lookfirst && install -d -m 700 -o lookfirst /var/lib/lookfirst
COPY --from=build /opt/lookfirst /opt/lookfirst
ENV PATH=/opt/lookfirst/bin:$PATH \
    LOOKFIRST_STATE_DIR=/var/lib/lookfirst \
    LOOKFIRST_LISTEN__DNS=0.0.0.0:5335 \
    LOOKFIRST_LISTEN__DOH=http://0.0.0.0:8053 \
    LOOKFIRST_LISTEN__WEB=http://0.0.0.0:8054
USER 10001
VOLUME /var/lib/lookfirst
EXPOSE 5335/udp 5335/tcp 8053 8054
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8054/health', timeout=5)"]
ENTRYPOINT ["lookfirst"]
CMD ["serve"]
