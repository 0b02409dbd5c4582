"""OpenTelemetry traces and evaluation events, as cases and judgments."""
