name: mlp-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12  # the last for which pip installs MXNet by itself
  - pip
  - pip:
      - -c constraints.txt
      - ./$wheel
