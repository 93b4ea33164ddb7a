<?xml version='1.0'?>
<job_info>
  <queue_info>
    <Queue-List>
      <name>gpu.q@besso</name>
      <qtype>BI</qtype>
      <slots_used>1</slots_used>
      <slots_resv>0</slots_resv>
      <slots_total>2</slots_total>
      <load_avg>2.07129</load_avg>
      <arch>lx-amd64</arch>
      <resource name="k40" type="hf">1.000000</resource>
      <resource name="gpu" type="hc">1</resource>
      <resource name="gpu_type" type="hf">V100</resource>
      <resource name="h_rt" type="qf">12:00:00</resource>
      <job_list state="running">
        <JB_job_number>3</JB_job_number>
        <JAT_prio>0.25000</JAT_prio>
        <JB_name>sleep</JB_name>
        <JB_owner>bob</JB_owner>
        <state>r</state>
        <JAT_start_time>2026-12-25T18:09:12</JAT_start_time>
        <slots>1</slots>
        <full_job_name>sleep</full_job_name>
        <hard_request name="gpu" resource_contribution="0.000000">3</hard_request>
        <binding>NONE</binding>
      </job_list>
    </Queue-List>
    <Queue-List>
      <name>gpu.q@kaiju1</name>
      <qtype>BI</qtype>
      <slots_used>1</slots_used>
      <slots_resv>0</slots_resv>
      <slots_total>2</slots_total>
      <load_avg>2.07129</load_avg>
      <arch>lx-amd64</arch>
      <resource name="k20" type="hf">1.000000</resource>
      <resource name="k20duo" type="hc">0.000000</resource>
      <resource name="k20duo_p2p" type="hc">1.000000</resource>
      <resource name="h_rt" type="qf">12:00:00</resource>
      <job_list state="running">
        <JB_job_number>2</JB_job_number>
        <JAT_prio>0.75000</JAT_prio>
        <JB_name>sleep</JB_name>
        <JB_owner>bob</JB_owner>
        <state>r</state>
        <JAT_start_time>2026-12-25T18:09:11</JAT_start_time>
        <slots>1</slots>
        <full_job_name>sleep</full_job_name>
        <hard_request name="k20duo" resource_contribution="0.000000">TRUE</hard_request>
        <binding>NONE</binding>
      </job_list>
    </Queue-List>
  </queue_info>
  <job_info>
  </job_info>
</job_info>
