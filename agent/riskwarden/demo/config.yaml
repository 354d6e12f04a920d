calendar: {weekends: []}
runtime: {rescore: 1s}
projects:
  checkout: {labels: {team: payments, data: simulated}}
  search: {labels: {team: discovery, data: simulated}}
  mobile-app: {labels: {team: apps, data: simulated}}
  support: {labels: {team: support, data: simulated}}
  billing-export: {labels: {team: payments, data: simulated}}
  musa-system-1: {labels: {team: research, data: published}}
  dderm-panel: {labels: {team: research, data: published}}
