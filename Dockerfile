# Any image with Python 3.11 or later and its venv module will do.
ARG BASE=docker.io/library/python:3.11-slim-bookworm
FROM ${BASE}

COPY . /src
# COPY keeps the checkout's permissions, which may let only the owner read.
RUN chmod -R a+rX /src \
 && python3 -m venv /opt/tabq \
 && /opt/tabq/bin/pip install --no-cache-dir --constraint /src/constraints.txt '/src[serve,parquet,postgresql,dask]' \
 && useradd --uid 10001 --create-home tabq \
 && install --directory --owner tabq /data

# numba's cache is for one kind of CPU. On another, it compiles again, so the user has to own it.
ENV PATH=/opt/tabq/bin:$PATH NUMBA_CACHE_DIR=/home/tabq/kernels TABQ_DATABASE=/data/tabq.db
USER tabq
WORKDIR /home/tabq
RUN python /src/docker/warm_up.py

EXPOSE 50051 8080
CMD ["tabq", "serve", "--host", "0.0.0.0"]
