# From the top of the source tree, on Linux:
#   make build && docker build -f deploy/Dockerfile -t loadgen bin
# The base brings a shell for hooks, and the public certificate authorities.
ARG BASE=alpine:3.22
FROM ${BASE}
COPY loadgen /usr/local/bin/loadgen
ENV PATH=/usr/local/bin:/usr/bin:/bin
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["loadgen"]
