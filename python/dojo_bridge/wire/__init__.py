"""The bytes of Unity's communicator API 1.5.0, for both ends of the connection.

Protobuf objects cost several microseconds for each agent, so what is sent at every step is cut and
joined in bulk. What is sent once, and whatever has an unusual layout, goes through the library.
"""
