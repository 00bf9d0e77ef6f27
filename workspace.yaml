load_from:
  - python_module:
      module_name: robustreviews.definitions
      location_name: robustreviews.definitions
