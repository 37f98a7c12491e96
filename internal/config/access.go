package config

import (
	"github.com/wsfsd/wsfsd/workspace/remote"
	"github.com/wsfsd/wsfsd/workspace/remote/s3remote"
)

// withAccessKeys returns names, and the keys that readAccess reads.
func withAccessKeys(names ...string) []string {
	return append(names, "token_env", "endpoint", "region", "access_key_env", "secret_key_env", "session_token_env")
}

// readAccess reads how the table v reaches a location.
func readAccess(v value, location string) remote.Access {
	s3 := func(name string) value {
		field := v.field(name)
		if field.present() && location != "" && !s3remote.Is(location) {
			field.fail("applies only to an s3:// location")
		}
		return field
	}
	a := remote.Access{
		TokenEnv: v.field("token_env").variable(), Endpoint: s3("endpoint").text(), Region: s3("region").text(),
		AccessKeyEnv: s3("access_key_env").variable(), SecretKeyEnv: s3("secret_key_env").variable(),
		SessionTokenEnv: s3("session_token_env").variable(),
	}
	if a.TokenEnv != "" && s3remote.Is(location) {
		v.field("token_env").fail("does not apply to S3: use access_key_env and secret_key_env")
	}
	if a.Endpoint != "" {
		_, err := s3remote.ParseEndpoint(a.Endpoint)
		v.field("endpoint").check(err)
	}
	return a
}

// variable returns the name of an environment variable.
func (v value) variable() string {
	name := v.text()
	if name != "" && !variableName().MatchString(name) {
		// The value is not shown, since it may be the secret itself.
		v.fail(`must be the name of an environment variable, such as "GITHUB_TOKEN"`)
	}
	return name
}
