# Not slim: on ARM, faust-streaming has no wheel and needs a compiler.
FROM python:3.12.11-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/weighpoint UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.12.11-slim-bookworm
# A new volume gets the owner of the folder that it is mounted on. Both stay empty, or containers
# that start together would race to copy their content into it.
RUN useradd --uid 10001 --home-dir /data weighpoint \
    && install -d -o weighpoint -m 700 /data /models
COPY --from=build /opt/weighpoint /opt/weighpoint
ENV PATH=/opt/weighpoint/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
CMD ["weighpoint", "serve", "--host", "0.0.0.0", "--port", "8350"]
