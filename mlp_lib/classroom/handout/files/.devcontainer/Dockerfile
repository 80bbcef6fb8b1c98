FROM --platform=linux/amd64 python:3.12-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 libquadmath0 libseccomp2
COPY $wheel constraints.txt /opt/course/
RUN pip install --no-cache-dir -c /opt/course/constraints.txt /opt/course/$wheel
