"""The style and the kinds of chart that figures share."""
