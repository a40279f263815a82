//! Rules, reasons, importances and pictures. These read a `Tree`, and nothing else.
