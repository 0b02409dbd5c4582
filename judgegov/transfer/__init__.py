"""Cases in and out in bulk. It joins the file formats, the review core and gold sets, so it sits above them."""
