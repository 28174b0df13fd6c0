# Devices and their memory.

# The config, the loader and the choice of a device.
