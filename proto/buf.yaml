version: v2
lint:
  use: [STANDARD, COMMENTS]
  except:
    # The folder is the Python package, tabq_proto; `tabq` is the client's.
    - PACKAGE_DIRECTORY_MATCH
    # Calls answer with the resource itself, as Google's API conventions have it.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
  ignore: [google]
breaking:
  use: [FILE]
  ignore: [google]
