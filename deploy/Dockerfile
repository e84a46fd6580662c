# One image for every part of a farm. On x86-64, PyPI's torch brings CUDA, so it serves GPU workers too.
#
#   docker build --file deploy/Dockerfile --tag stereoroto:local .
FROM python:3.11-slim-bookworm

RUN --mount=type=bind,target=/source,rw \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[s3]"

# A new volume takes its owner from the folder that it is mounted on. SeaweedFS's user has the same id.
RUN useradd --uid 1000 --create-home stereoroto \
    && install --directory --owner stereoroto --mode 700 /secrets /state /home/stereoroto/.cache
USER stereoroto
WORKDIR /home/stereoroto

ENTRYPOINT ["stereoroto"]
