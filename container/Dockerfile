# For grading on Windows or a Mac: see docs/container.md. MXNet has no working build for Arm.
FROM --platform=linux/amd64 python:3.12-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 libquadmath0 libseccomp2 \
    && rm -rf /var/lib/apt/lists/*
# Only the package goes in. Students' code can read the Python environment, and nothing else.
COPY pyproject.toml requirements.txt LICENSE /opt/mlp-course/
COPY mlp_lib /opt/mlp-course/mlp_lib
COPY lessons /opt/mlp-course/lessons
RUN pip install --no-cache-dir -c /opt/mlp-course/requirements.txt /opt/mlp-course
COPY container/entrypoint.sh /opt/entrypoint.sh
WORKDIR /course
ENTRYPOINT ["sh", "/opt/entrypoint.sh"]
CMD ["bash"]
