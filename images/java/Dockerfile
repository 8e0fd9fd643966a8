# The default sandbox, with a JDK and Maven. Build it with images/ as the context.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
USER root
COPY install-packages.sh java/packages /tmp/setup/
# The JDK's packages link their manual pages into a folder that slim images lack.
RUN mkdir -p /usr/share/man/man1 \
 && sh /tmp/setup/install-packages.sh /tmp/setup/packages \
 && rm -r /tmp/setup \
 && javac -version
LABEL org.opencontainers.image.title="Drydock Java sandbox" \
      org.opencontainers.image.description="The default sandbox, with a JDK and Maven"
ENV JAVA_HOME=/usr/lib/jvm/default-java
USER 1000:1000
