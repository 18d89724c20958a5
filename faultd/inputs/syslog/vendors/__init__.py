"""The messages that tell of ports and adjacencies: one table for each system."""

from faultd.inputs.syslog.vendors import eos, frr, ios, iosxr, junos, nxos

FORMS = tuple(form for vendor in (ios, iosxr, nxos, eos, junos, frr) for form in vendor.FORMS)
