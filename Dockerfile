FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/judgegov uv sync --frozen --no-dev --no-editable --compile-bytecode

FROM python:3.11-slim-bookworm
# PostgreSQL's programs run the private database when DATABASE_URL is unset, and make backups.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 judgegov \
    && install --directory --owner judgegov --mode 700 /data
COPY --from=build /opt/judgegov /opt/judgegov
ENV PATH=/opt/judgegov/bin:$PATH JUDGEGOV_HOME=/data
USER judgegov
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["judgegov"]
CMD ["serve", "--host", "0.0.0.0"]
