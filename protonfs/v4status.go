package protonfs

// The statuses that NFSv4 adds (RFC 8881, section 15.1, and RFC 8276).
const (
	errNotSupported    statusError = 10004
	errDelay           statusError = 10008
	errSame            statusError = 10009
	errDenied          statusError = 10010
	errExpired         statusError = 10011
	errLocked          statusError = 10012
	errGrace           statusError = 10013
	errShareDenied     statusError = 10015
	errNoHandle        statusError = 10020
	errMinorVersion    statusError = 10021
	errStaleClient     statusError = 10022
	errOldStateID      statusError = 10024
	errBadStateID      statusError = 10025
	errNotSame         statusError = 10027
	errSymlink         statusError = 10029
	errAttrUnsupported statusError = 10032
	errNoGrace         statusError = 10033
	errReclaimConflict statusError = 10035
	errBadXDR          statusError = 10036
	errLocksHeld       statusError = 10037
	errOpenMode        statusError = 10038
	errBadOwner        statusError = 10039
	errBadName         statusError = 10041
	errIllegalOp       statusError = 10044
	errBadSession      statusError = 10052
	errBadSlot         statusError = 10053
	errCompleteAlready statusError = 10054
	errMisordered      statusError = 10063
	errSequencePos     statusError = 10064
	errReplyTooBig     statusError = 10066
	errTooBigToCache   statusError = 10067
	errRetryUncached   statusError = 10068
	errTooManyOps      statusError = 10070
	errNotInSession    statusError = 10071
	errClientBusy      statusError = 10074
	errFalseRetry      statusError = 10076
	errNotOnlyOp       statusError = 10081
	errWrongType       statusError = 10083
	errRevoked         statusError = 10087
	errNoXattr         statusError = 10095
	errXattrTooBig     statusError = 10096
)
