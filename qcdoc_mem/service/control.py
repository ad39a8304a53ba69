from qcdoc_mem.service.audit import AUDIT_OUTCOMES as AUDIT_OUTCOMES
