# For grading on a Mac or Windows: see docs/container.md. It builds natively on amd64 and arm64.
FROM debian:bookworm-slim
# MXNet needs other libraries on Arm than on x86-64.
RUN apt-get update \
    && case "$(dpkg --print-architecture)" in \
        arm64) for_mxnet="libopenblas0-pthread liblapacke" ;; \
        *) for_mxnet="libquadmath0" ;; \
    esac \
    && apt-get install -y --no-install-recommends python3-venv tzdata libgomp1 libseccomp2 $for_mxnet \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/env
ENV PATH=/opt/env/bin:$PATH LANG=C.UTF-8
# These pins are complete. MXNet's own metadata would ask for an older NumPy than students have.
COPY mlp_lib/classroom/handout/files/setup/requirements.txt /opt/
RUN pip install --no-cache-dir --no-deps -r /opt/requirements.txt
# Only the package goes in. Students' code can read the Python environment, and nothing else.
COPY pyproject.toml LICENSE /opt/mlp-course/
COPY mlp_lib /opt/mlp-course/mlp_lib
COPY lessons /opt/mlp-course/lessons
RUN pip install --no-cache-dir --no-deps /opt/mlp-course && rm -r /opt/mlp-course
COPY container/entrypoint.sh /opt/entrypoint.sh
ENV HOME=/data
WORKDIR /course
ENTRYPOINT ["sh", "/opt/entrypoint.sh"]
CMD ["bash"]
