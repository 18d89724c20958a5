"""What is cabled to what: graphs, lab files, tables, NetBox and LLDP."""
