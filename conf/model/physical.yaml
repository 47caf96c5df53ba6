name: physical
