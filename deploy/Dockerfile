# One image for every part of a farm, on x86-64 or Arm. PyPI's torch brings CUDA, so it serves GPU workers too.
#
#   docker build --file deploy/Dockerfile --tag stereoroto:local .

# The full image has a compiler, which OpenTimelineIO and PyMaxflow need.
FROM python:3.14-trixie AS build
ENV CMAKE_ARGS=-DPYBIND11_FINDPYTHON=ON
RUN --mount=type=bind,target=/source,rw \
    python -m venv /opt/stereoroto \
    && /opt/stereoroto/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[s3]"

FROM python:3.14-slim-trixie
COPY --from=build /opt/stereoroto /opt/stereoroto
ENV PATH=/opt/stereoroto/bin:$PATH

# A new volume takes its owner from the folder that it is mounted on. SeaweedFS's user has the same id.
RUN useradd --uid 1000 --create-home stereoroto \
    && install --directory --owner stereoroto --mode 700 /secrets /state /exports /home/stereoroto/.cache
USER stereoroto
WORKDIR /home/stereoroto

ENTRYPOINT ["stereoroto"]
