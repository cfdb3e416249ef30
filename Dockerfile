ARG BASE=docker.io/library/debian:13-slim

FROM $BASE AS python
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3 && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && python3 -m venv /opt/filterd
COPY . /src
# Compiled apart from pip, whose bytecode goes stale if copying rounds the files' times.
RUN /opt/filterd/bin/pip install --no-cache-dir --no-compile --constraint /src/requirements.lock /src \
    && /opt/filterd/bin/python -W ignore -m compileall -qf -j0 --invalidation-mode checked-hash /opt/filterd/lib \
    && install /src/deploy/container/healthcheck /opt/filterd/bin/

FROM python
COPY --from=build /opt/filterd /opt/filterd
COPY deploy/container/config.yaml /etc/filterd/config.yaml
# The number is fixed, so that a volume keeps its owner from one image to the next.
RUN useradd --uid 9825 --user-group --home-dir /var/lib/filterd --shell /usr/sbin/nologin filterd \
    && install -d -m 700 -o filterd -g filterd /var/lib/filterd \
    && chmod -R a+rX /etc/filterd
ENV PATH=/opt/filterd/bin:$PATH FILTERD_CONFIG=/etc/filterd/config.yaml
USER 9825:9825
VOLUME /var/lib/filterd
EXPOSE 9825 10030 10783
HEALTHCHECK --start-period=60s CMD ["/opt/filterd/bin/healthcheck"]
ENTRYPOINT ["filterd"]
CMD ["serve"]
