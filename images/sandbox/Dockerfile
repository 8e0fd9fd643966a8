# The image for sessions that name none. Build it with images/ as the context.
ARG BASE_IMAGE=node:24-bookworm-slim
FROM ${BASE_IMAGE}
USER root
COPY install-packages.sh sandbox/packages /tmp/setup/
# Node's images give uid 1000 to a user of their own.
RUN sh /tmp/setup/install-packages.sh /tmp/setup/packages \
 && rm -r /tmp/setup \
 && sed -i '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group \
 && echo 'agent:x:1000:1000::/home/agent:/bin/bash' >>/etc/passwd \
 && echo 'agent:x:1000:' >>/etc/group \
 && install -d -o 1000 -g 1000 /home/agent /workspace \
 && npm --version
LABEL org.opencontainers.image.title="Drydock sandbox" \
      org.opencontainers.image.description="The default sandbox: git, ripgrep, Node, Python and a C compiler" \
      org.opencontainers.image.licenses="MIT"
# With Node's headers at hand, node-gyp builds addons without downloading them.
ENV LANG=C.UTF-8 npm_package_config_node_gyp_nodedir=/usr/local
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT []
CMD ["bash"]
