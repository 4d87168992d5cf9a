# An AWS cluster for vine-ray. From the root of a checkout: ray up cluster.yaml
# Set the region, and make the instance profiles and the spot role, first.
# docs/cluster.md has the steps.
cluster_name: vine-ray
max_workers: 64
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false
  # Ray's security group lets in SSH and the cluster's own nodes, and nothing else.

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # On demand, and with no CPUs to give: it holds the driver, and losing it ends the job.
    resources: {CPU: 0}
    node_config:
      InstanceType: m7i.2xlarge
      # Ubuntu 24.04 with NVIDIA's driver, in any region. Ray's default is Ubuntu 18.04, which is
      # too old for torch and pyarrow.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: vine-ray-head}
      MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 2}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}

  # Several types, so that one spot market running dry does not stop the job.
  spot-c7a:
    min_workers: 0
    max_workers: 32
    resources: {CPU: 16}
    node_config:
      <<: &worker
        ImageId: *image
        InstanceMarketOptions: {MarketType: spot}
        IamInstanceProfile: {Name: vine-ray-worker}
        MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 2}
        BlockDeviceMappings: *disk
      InstanceType: c7a.4xlarge
  spot-m7a:
    min_workers: 0
    max_workers: 32
    resources: {CPU: 16}
    node_config:
      <<: *worker
      InstanceType: m7a.4xlarge
  spot-c7i:
    min_workers: 0
    max_workers: 32
    resources: {CPU: 16}
    node_config:
      <<: *worker
      InstanceType: c7i.4xlarge

  # For the `accurate` preset. To use GPUs, set min_workers to 1 and raise max_workers.
  gpu:
    min_workers: 0
    max_workers: 0
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *worker
      InstanceType: g6.2xlarge

file_mounts:
  ~/vine-ray: .
  # Make it first with: ray get-auth-token --generate
  ~/.ray/auth_token: ~/.ray/auth_token
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [".gitignore"]

setup_commands:
  # fastText compiles for the processor that it finds, so each node builds its own.
  - sudo apt-get -o DPkg::Lock::Timeout=600 update -qq
  - sudo apt-get -o DPkg::Lock::Timeout=600 install -y -qq build-essential python3-venv
  - python3 -m venv ~/uv && ~/uv/bin/pip install --quiet uv
  - test -d ~/venv || ~/uv/bin/uv venv --seed --python 3.11 ~/venv
  - >-
    cd ~/vine-ray &&
    ~/venv/bin/pip install --quiet --constraint constraints.txt '.[fasttext,spacy,accurate]' boto3
  - >-
    grep -q RAY_AUTH_MODE ~/.bashrc ||
    echo 'export PATH="$HOME/venv/bin:$PATH" RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --num-cpus=0
    --dashboard-host=127.0.0.1 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
