# Targets: cpu (the default), cuda, train and ray. torch's wheels bring the CUDA libraries, so all share one base.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS wheel
WORKDIR /build
COPY pyproject.toml README.md LICENSE ./
COPY service service
COPY training training
RUN pip wheel --quiet --no-cache-dir --no-deps --wheel-dir dist .

# These layers change only with pyproject.toml, and not with the code or the model.
FROM ${PYTHON_IMAGE} AS cpu-dependencies
WORKDIR /build
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
groups = {'base': project['dependencies'], **project['optional-dependencies']}; \
[print(*needs, sep='\n', file=open(name + '.txt', 'w')) for name, needs in groups.items()]"
# Only archives need it, and it would add half to the image.
RUN sed -i /^pyarrow/d base.txt
RUN python -m venv --without-pip /opt/unmask
RUN pip --python /opt/unmask install --quiet --no-cache-dir --requirement base.txt
# Nothing here loads the libraries' own tests and tools, or ONNX Runtime's second copy of itself for C programs.
# Nor does it download models. pip puts hf_xet back for the targets that need it.
RUN cd /opt/unmask/lib/python*/site-packages && rm -rf numpy/tests numpy/*/tests onnx/backend/test \
    onnxruntime/transformers onnxruntime/capi/libonnxruntime.so.* hf_xet*

FROM cpu-dependencies AS cuda-dependencies
RUN pip --python /opt/unmask install --quiet --no-cache-dir --constraint constraints.txt --requirement gpu.txt

FROM cuda-dependencies AS train-dependencies
RUN pip --python /opt/unmask install --quiet --no-cache-dir --constraint constraints.txt --requirement train.txt

FROM cpu-dependencies AS ray-dependencies
RUN pip --python /opt/unmask install --quiet --no-cache-dir --requirement ray.txt 'ray[default]'

FROM wheel AS package
RUN pip install --quiet --no-cache-dir --no-deps --ignore-installed --prefix /opt/package dist/*.whl

FROM ${PYTHON_IMAGE} AS runtime
# USER, since torch asks for the user's name and this one has no entry in /etc/passwd.
ENV PATH=/opt/unmask/bin:$PATH PYTHONUNBUFFERED=1 USER=unmask HOME=/tmp UNMASK_HOST=0.0.0.0 UNMASK_PORT=8000 \
    ORT_DISABLE_TELEMETRY=1
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['UNMASK_PORT'])); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
# No shell stands between, so signals reach the server.
ENTRYPOINT ["python", "-m", "unmask"]
CMD ["serve"]

FROM runtime AS train
# Otherwise glibc hands large blocks back after every step, and faulting them in again takes a quarter of the time.
ENV MALLOC_TRIM_THRESHOLD_=1073741824 MALLOC_MMAP_MAX_=0
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends wordnet-base && rm -r /var/lib/apt/lists
USER 10001:10001
COPY --from=train-dependencies /opt/unmask /opt/unmask
COPY --from=package /opt/package/lib /opt/unmask/lib
HEALTHCHECK NONE
CMD ["train", "--help"]

FROM runtime AS ray
ENV RAY_USAGE_STATS_ENABLED=0
USER root
# For KubeRay's probes.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -r /var/lib/apt/lists
# Without this file in its home, Ray asks the clouds' metadata addresses where it runs.
RUN echo {} > /tmp/ray_bootstrap_config.yaml
USER 10001:10001
COPY --from=ray-dependencies /opt/unmask /opt/unmask
COPY --from=package /opt/package/lib /opt/unmask/lib
HEALTHCHECK NONE
CMD ["classify", "--help"]

FROM runtime AS cuda
COPY --from=cuda-dependencies /opt/unmask /opt/unmask
COPY --from=package /opt/package/lib /opt/unmask/lib
ENV UNMASK_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=cpu-dependencies /opt/unmask /opt/unmask
COPY --from=package /opt/package/lib /opt/unmask/lib
