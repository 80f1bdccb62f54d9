"""Frame in, people out. `inference.pipeline` joins the stages."""
