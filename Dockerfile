FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY engine engine
COPY workers workers
COPY service service
RUN python -m pip wheel --no-deps --wheel-dir /wheels .

FROM python:3.11-slim
RUN --mount=from=build,source=/wheels,target=/wheels \
    python -m pip install --no-cache-dir "$(echo /wheels/*.whl)[sklearn,matlab,onnx,tpe]"
COPY deploy/make_secrets.py /opt/layersweep/
# A new volume takes its owner from the folder that it covers.
RUN useradd --create-home --uid 10001 layersweep \
    && install -d -o layersweep /var/cache/layersweep /var/lib/secrets
# The kernels are compiled at first start, for the processor that will run them.
ENV LAYERSWEEP_CACHE_DIR=/var/cache/layersweep
USER layersweep
WORKDIR /home/layersweep
EXPOSE 8000
CMD ["layersweep", "serve", "--host", "0.0.0.0"]
