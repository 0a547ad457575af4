site_name: xla-ops
site_dir: build/site
use_directory_urls: false  # So that it opens with no server.
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
theme:
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Home: index.md
  - Getting started: [install.md, guide_pytorch.md, guide_jax.md, guide_mixed.md, troubleshooting.md]
  - Existing models: [accelerate.md, openmmlab.md, torchvision.md, mmcv.md]
  - Operators:
      - operators.md
      - volumes.md
      - points.md
      - boxes.md
      - Widened integer products: out_dtype.md
      - transforms.md
      - new_operator.md
  - Between PyTorch and JAX: [bridge.md, from_jax.md, ffi_call.md, detectors.md, examples.md, device.md]
  - Exporting: [export.md, deploying.md]
  - Performance: [speed.md, cuda.md]
  - Reference: [reference/jax.md, reference/ops.md, reference/bridge.md, reference/export.md]
  - For contributors: [architecture.md, developing.md, testing.md, testing_cuda.md]
