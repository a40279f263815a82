//! A tree as code, SQL or ONNX. These read a `Tree`, and nothing else.
