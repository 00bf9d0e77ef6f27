"""Reads files into records, and records into staged rows. Nothing here touches the store.

walking lists files; unpacking opens archives; decoding, json_values, delimited and sheets turn
bytes into objects; reading hands each object to the module in formats that recognises it.
"""
