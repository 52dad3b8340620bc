# The server, for a packed model that is mounted at /model. See docs/deployment.md.
FROM python:3.14-slim

ENV PIP_NO_CACHE_DIR=1
COPY requirements-predict.txt /src/
# PyPI's torch would bring several GB of CUDA.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu \
        --constraint /src/requirements-predict.txt torch \
    && pip install --requirement /src/requirements-predict.txt
COPY . /src
RUN pip install --no-deps /src && useradd --create-home --uid 10001 ser

USER 10001
ENV HF_HUB_OFFLINE=1
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD python -c "import http.client; \
server = http.client.HTTPConnection('127.0.0.1', 8000); server.request('GET', '/health'); \
assert server.getresponse().status == 200"
# On this address the server refuses to start without SER_TOKEN or --token-file.
ENTRYPOINT ["ser", "serve", "--model", "/model", "--host", "0.0.0.0"]
