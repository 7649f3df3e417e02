"""PACS and DICOMweb. A retrieve fills a local folder, which opens like any other.

`client` queries, retrieves and sends. Nothing here touches the network until it is called.
"""
