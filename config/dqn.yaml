behaviors: {}
